/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scenes/scattering.h"

#include "base/numbers.h"
#include "scenes/paths.h"

/* One ray comes from each of BSS_RAYS equal sectors, so that even one path's autocorrelation is
 * close to J0 (Zheng and Xiao, 2003). */
void bss_draw_scattering(bss_scattering* scattering, size_t paths, uint64_t seed)
{
    bss_random random = bss_random_seeded(seed, BSS_SCATTERING_LANE);
    for (size_t path = 0; path < paths; path++) {
        for (size_t r = 0; r < BSS_RAYS; r++) {
            bss_ray* ray = &scattering->rays[path][r];
            ray->shift = (float)cos(M_PI * ((double)r + bss_random_uniform(&random)) / BSS_RAYS);
            ray->phase = (float)bss_random_uniform(&random);
        }
    }
}

/* Of unit mean power. */
static double complex sum_rays(const bss_ray* rays, bss_sample_type type, double travel)
{
    double complex sum = 0;
    for (size_t r = 0; r < BSS_RAYS; r++) {
        const double cycles = rays[r].shift * travel + rays[r].phase;
        const float radians = (float)(BSS_TWO_PI * (cycles - floor(cycles)));
        sum += CMPLXF(cosf(radians), sinf(radians));
    }
    return (type == BSS_REAL ? M_SQRT2 * creal(sum) : sum) / sqrt(BSS_RAYS);
}

void bss_scatter(const bss_scattering* scattering, bss_sample_type type, double travel,
                 double steady, bss_matrix* mixing)
{
    for (size_t s = 0; s < mixing->columns; s++) {
        const double power = bss_matrix_column_power(mixing, s) / (double)mixing->rows;
        for (size_t c = 0; c < mixing->rows; c++) {
            const bss_ray* rays = scattering->rays[c * mixing->columns + s];
            BSS_AT(mixing, c, s) = sqrt(steady) * BSS_AT(mixing, c, s) +
                                   sqrt((1 - steady) * power) * sum_rays(rays, type, travel);
        }
    }
}
