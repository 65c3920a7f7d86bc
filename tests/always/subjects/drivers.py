"""Studies of what drives a result need a dozen batches, and change no verdict, so no walk asks for one."""

from tests.always.declaring import drive

drive("Nonconformance", drivers=0, attach_study=0, detach_study=0)
