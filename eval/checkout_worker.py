"""For `checkout`: remembers each line of its input, with whichever vecmory is on the path."""

import sys

if __name__ == "__main__":
    del sys.path[0]  # this folder's modules must not shadow the checkout's own
    from vecmory_mcp import Memory

    with Memory.open(".") as memory:
        for line in sys.stdin:
            print(memory.remember(line).id, flush=True)
