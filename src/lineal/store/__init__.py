"""The model file: versioned JSON that holds data only. Start at `model_file`."""
