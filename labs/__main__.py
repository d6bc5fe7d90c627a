from labs.cli.main import main

main()
