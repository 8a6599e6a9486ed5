"""A real JupyterLab on loopback, in headless Chromium."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("OSOTRIO_BROWSER") or shutil.which("chromium")
PATIENCE_MS = 120_000

needs_browser = pytest.mark.skipif(
    not (CHROMIUM or os.environ.get("OSOTRIO_REQUIRE_BROWSER")),
    reason="the board is not tested: install chromium, or name a browser in OSOTRIO_BROWSER",
)

_KERNEL_IS_READY = """() => {
    const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
    return context?.isReady && context.session?.kernel?.status === "idle";
}"""
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def opened_notebook(folder, cells, theme="JupyterLab Light"):
    """The page, once all its cells have been told to run, and the list of what it has fetched."""
    assert CHROMIUM, "OSOTRIO_REQUIRE_BROWSER is set, and there is no chromium"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, folder / "test.ipynb")
    with _server(folder, theme) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
        page, fetched = browser.new_page(viewport={"width": 1500, "height": 1000}), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(url)
        page.wait_for_function(_KERNEL_IS_READY)
        command(page, "notebook:run-all-cells")
        yield page, fetched
        browser.close()


def command(page, name):
    page.evaluate(f"void window.jupyterapp.commands.execute('{name}')")


def restart_kernel(page):
    page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")


@contextlib.contextmanager
def _server(folder, theme):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token, home = secrets.token_hex(), folder / "jupyter"
    settings = {
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
        "apputils-extension/themes": {"theme": theme},
        "notebook-extension/tracker": {"windowingMode": "none"},
    }
    for name, values in settings.items():
        path = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    flags = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--ServerApp.port_retries=0",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        f"--LabApp.user_settings_dir={home / 'settings'}",
        f"--LabApp.workspaces_dir={home / 'workspaces'}",
    ]
    places = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"), str(home))
    command = [sys.executable, "-m", "jupyterlab", *flags]
    with subprocess.Popen(command, cwd=folder, env=os.environ | places) as server:
        try:
            while not _is_listening(port):
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/lab/tree/test.ipynb?token={token}"
        finally:
            server.kill()  # It may never answer SIGTERM. Its kernel ends with it.


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
