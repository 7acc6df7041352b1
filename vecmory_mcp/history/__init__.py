"""Why a file is as it is: the commits, pull requests and conversations that changed it."""
