"""The Python half of the environments in this folder. It needs Python 3.8 and NumPy."""
