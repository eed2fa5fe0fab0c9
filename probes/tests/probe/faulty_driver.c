/* A CUDA driver that only knows how to go wrong, in the way that $FAULT names. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fault(const char *name) { return getenv("FAULT") && !strcmp(getenv("FAULT"), name); }

static void note(const char *file, const char *line) {
    FILE *notes = fopen(file, "ab");
    fprintf(notes, "%s\n", line);
    fclose(notes);
}

/* As "tcc" or "wddm" it counts what is taken. The first has no pools, and the second never refuses memory.
   As "popped" it counts too, and has an active context that is not current. */
static size_t taken;
static size_t left(void) { return taken < 79ull << 30 ? (79ull << 30) - taken : 0; }

#define SUCCEEDS(name) int name(void) { note("calls", #name); return 0; }

int cuInit(void) { note("calls", "cuInit"); return fault("no-device") ? 100 : fault("new-code") ? 7777 : 0; }
int cuDriverGetVersion(int *version) { *version = fault("old") ? 12010 : 13000; return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) {
    *total = 80ull << 30;
    *free = fault("busy") ? 40ull << 30 : left();
    return 0;
}
int cuGetErrorName(int code, const char **name) {
    *name = code == 0 ? "CUDA_SUCCESS" : code == 2 ? "CUDA_ERROR_OUT_OF_MEMORY" : code == 100 ? "CUDA_ERROR_NO_DEVICE"
          : code == 801 ? "CUDA_ERROR_NOT_SUPPORTED" : NULL;
    return *name ? 0 : 1;
}
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) { *active = fault("popped"); return 0; }

int cuMemAlloc_v2(size_t *address, size_t bytes) {
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    note("allocating", pid);
    if (fault("crash")) raise(SIGTERM);
    while (fault("hang")) sleep(1);
    if (fault("tcc") && bytes > left()) return 2;
    if (fault("tcc") || fault("wddm") || fault("popped")) taken += bytes;
    return 0;
}

#ifndef LACKS_POOLS
int cuMemPoolCreate(void) { return fault("tcc") ? 801 : 0; }
#endif
SUCCEEDS(cuCtxGetCurrent) SUCCEEDS(cuCtxPopCurrent_v2) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDeviceGetAttribute) SUCCEEDS(cuDeviceGetDefaultMemPool)
SUCCEEDS(cuDeviceGetMemPool) SUCCEEDS(cuDeviceGetName) SUCCEEDS(cuDeviceGetUuid_v2)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuDeviceSetMemPool)
SUCCEEDS(cuGraphAddMemAllocNode) SUCCEEDS(cuGraphCreate) SUCCEEDS(cuMemAddressFree) SUCCEEDS(cuMemAddressReserve)
SUCCEEDS(cuMemAllocFromPoolAsync) SUCCEEDS(cuMemFreeAsync) SUCCEEDS(cuMemFree_v2) SUCCEEDS(cuMemPoolDestroy)
SUCCEEDS(cuMemPoolGetAttribute) SUCCEEDS(cuMemPoolSetAccess) SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuMemPoolTrimTo) SUCCEEDS(cuPointerGetAttribute)
