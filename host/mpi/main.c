/* tallybn-mpi: the tallybn program, with MPI's ranks as its team. docs/devices.md describes it. */
#include "cli/cli.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_MESSAGE = 1 << 30, FIRST_RANKS_LEAD = 2 /* seconds */ };

/* An error within MPI ends the job. */
static tbn_status broadcast(void *data, uint32_t from, void *bytes, size_t size) {
    (void)data;
    for (size_t sent = 0; sent < size; sent += LARGEST_MESSAGE)
        MPI_Bcast((char *)bytes + sent,
                  size - sent < LARGEST_MESSAGE ? (int)(size - sent) : LARGEST_MESSAGE, MPI_BYTE,
                  (int)from, MPI_COMM_WORLD);
    return TBN_OK;
}

/* Most faults are every rank's. Rank 0 then reports one, and ends the others before they do. */
static void before_report(const tbn_cluster *cluster) {
    if (cluster->team.member > 0) sleep(FIRST_RANKS_LEAD);
}

static tbn_cluster find_cluster(void) {
    static char host[MPI_MAX_PROCESSOR_NAME];
    int rank, size, place, length;
    MPI_Comm machine;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place);
    MPI_Comm_free(&machine);
    MPI_Get_processor_name(host, &length);
    return (tbn_cluster){
        {(uint32_t)rank, (uint32_t)size, broadcast, NULL}, host, (uint32_t)place, before_report};
}

/* PoCL would start a thread for each core of the host, however few this rank is bound to. */
static void limit_driver_threads(void) {
    cpu_set_t cores;
    char count[16];
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) return;
    snprintf(count, sizeof count, "%d", CPU_COUNT(&cores));
    setenv("POCL_MAX_PTHREAD_COUNT", count, false);
}

int main(int argc, char **argv) {
    int threading;
    limit_driver_threads();
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    const tbn_cluster cluster = find_cluster();
    const bool alone = cluster.team.member_count == 1;
    const int status = tbn_cli_main(argc, argv, alone ? NULL : &cluster);
    if (status != 0 && !alone) MPI_Abort(MPI_COMM_WORLD, status);
    MPI_Finalize();
    return status;
}
