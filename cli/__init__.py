"""Parse arguments, print, exit. A command's code is imported only when it runs."""
