"""Change control: a change is assessed, approved, carried out, put into effect and checked."""
