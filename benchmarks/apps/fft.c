/* Radix 2. A library would be quicker, but a site would have to supply it. */
#include "apps.h"

#include <math.h>

enum { MOST_VALUES = 1 << 13 };

/* exp(-2 pi i k / MOST_VALUES), for the first half of the circle. */
static const double complex *roots(void) {
    static double complex *table;
    if (!table) {
        table = hm_allocate(MOST_VALUES / 2 * sizeof *table);
        for (int k = 0; k < MOST_VALUES / 2; k++)
            table[k] = cexp(-2 * M_PI * I * k / MOST_VALUES);
    }
    return table;
}

void fft(double complex *values, size_t count, size_t stride, bool inverse) {
    if (count > MOST_VALUES || count & (count - 1))
        hm_die("a transform takes a power of two up to %d, not %zu", MOST_VALUES, count);
    const double complex *root = roots();
    for (size_t i = 1, reversed = 0; i < count; i++) {
        size_t bit = count / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            double complex kept = values[i * stride];
            values[i * stride] = values[reversed * stride];
            values[reversed * stride] = kept;
        }
    }
    for (size_t half = 1; half < count; half *= 2)
        for (size_t k = 0; k < half; k++) {
            double complex turn = root[k * (MOST_VALUES / 2 / half)];
            turn = inverse ? conj(turn) : turn;
            for (size_t i = k; i < count; i += 2 * half) {
                double complex odd = turn * values[(i + half) * stride];
                values[(i + half) * stride] = values[i * stride] - odd;
                values[i * stride] += odd;
            }
        }
    for (size_t i = 0; inverse && i < count; i++)
        values[i * stride] /= (double)count;
}

double fft_flops(size_t count) {
    return 5 * (double)count * log2((double)count);
}
