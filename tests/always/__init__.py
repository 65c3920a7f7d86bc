"""What is always true, whatever steps are taken, by whom and in what order. `walk.py` says how it is tested."""
