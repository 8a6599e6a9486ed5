"""What every command needs: progress, signals, devices and the recipes."""
