from logerr_cli.cli.main import main

main()
