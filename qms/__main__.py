from qms.cli import main

main(prog_name="qms")
