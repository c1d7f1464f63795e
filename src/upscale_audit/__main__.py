from upscale_audit.cli.app import main

main()
