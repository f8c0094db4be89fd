from kouling.cli import main

main()
