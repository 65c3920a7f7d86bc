"""The baseline of the API benchmarks: stock Django REST framework, served by the real system."""
