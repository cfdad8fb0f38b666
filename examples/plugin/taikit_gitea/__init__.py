"""Read and open issues on your Gitea, and let its users sign in."""

__version__ = "0.1.0"
