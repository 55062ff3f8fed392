"""`python -m rosenblatt` is the `rosenblatt` command."""

from rosenblatt.cli import main

if __name__ == "__main__":
    main()
