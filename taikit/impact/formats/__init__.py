"""What taikit knows of each file format. To add one, subclass Sheet and list it in `choice.FORMATS`."""
