from frame.pages import unsaved

__all__ = ["unsaved"]
