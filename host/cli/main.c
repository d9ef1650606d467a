#include "cli/cli.h"

int main(int argc, char **argv) {
    return tbn_cli_main(argc, argv, NULL);
}
