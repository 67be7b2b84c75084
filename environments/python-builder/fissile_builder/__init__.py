"""The Python builder: it installs what a source needs beside it."""
