/* The one function of bcryptprimitives.dll that Rust needs. Wine 8 lacks that DLL. */

#include <stddef.h>

/* Better known as RtlGenRandom. */
unsigned char SystemFunction036(void *bytes, unsigned long count);

int ProcessPrng(void *bytes, size_t count) {
    return SystemFunction036(bytes, (unsigned long)count);
}
