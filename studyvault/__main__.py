from studyvault.cli import main

main(prog_name="studyvault")
