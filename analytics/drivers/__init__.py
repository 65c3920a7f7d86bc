"""What drives a result: which lots and settings explain it, beyond what slow drift would."""
