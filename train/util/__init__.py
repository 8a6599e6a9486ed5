"""What every command needs: progress, signals, devices and tuned defaults."""
