"""The routes by which work comes in and marks go out. What differs between platforms is data, in `formats.py`."""
