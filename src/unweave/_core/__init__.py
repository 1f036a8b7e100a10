"""What every part shares: inputs and their checks, settings, and model files."""
