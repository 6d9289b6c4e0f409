"""Where and how weights run: devices, precision, and weights readied for decoding."""
