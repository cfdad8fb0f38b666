from taikit.commands.main import main

main()
