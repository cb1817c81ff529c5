from bodybrain.cli.main import main

main()
