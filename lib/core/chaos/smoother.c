/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/smoother.h"

#include "base/numbers.h"
#include "math/least_squares.h"

/* Steps that a piece shares with its neighbours. Decoding starts blind at the later end. */
enum { LEAD_IN = 6, SETTLING = 12, WARM_UP_PER_SOURCE = 14 };
/* At a map's turning point Gauss-Newton only halves the error in a step. That hardly shows in an
 * orbit, but those are the samples that fix the parameters. */
enum { SHADOW_STEPS = 3, REFINING_SHADOW_STEPS = 6 };
enum { MAX_PASSES = 8, UNKNOWNS = BSS_SHADOW_MAX_COLUMNS - 1 };

/* The weight of a map's equation against an observation's, both in unit variance. */
static const double CONSTRAINT_WEIGHT = 300.0;
/* Parameters are expected within the first share of their stated values, and kept within the
 * second: beyond it one built-in map would turn into another. */
static const double PARAMETER_PRIOR = 0.01;
static const double PARAMETER_LIMIT = 0.03;
static const double CONVERGED = 0.97; /* ratio of one pass's noise to that of the pass before */
/* A parameter's relative standard error at 30 dB, times the root of the steps. The fit converges
 * only linearly, so it goes on until a pass moves less than that error. */
static const double PARAMETER_ERROR = 0.02;
/* The stated parameters stand unless others lower the residual by more than chance would, as a
 * chi-square, and by more than the share that the remaining bias does. */
static const double CLEAR_CHANGE = 10.0;
static const double USEFUL_CHANGE = 0.02;
static const double FIXED_PRECISION = 1e6; /* of a prior that holds a parameter still */
/* Of the noise's standard deviation. The first gave the least error, the second the least bias. */
static const double AVERAGING_DISTURBANCE = 0.5;
static const double REFINING_DISTURBANCE = 1.1;

/* Piece p covers `length` steps from start_of(p), and keeps `body` of them. */
typedef struct {
    size_t steps, pieces, body, length, warm_up;
} tiling;

/* The model's normal equations, summed over the pieces that follow it. */
typedef struct {
    double gram[BSS_SHADOW_MAX_COLUMNS][BSS_SHADOW_MAX_COLUMNS];
    double energy, kept, valid;
} evidence_sums;

static tiling tile(size_t steps, size_t sources)
{
    tiling tiles = {.steps = steps, .warm_up = WARM_UP_PER_SOURCE * sources};
    const size_t overlap = LEAD_IN + SETTLING + tiles.warm_up;
    const size_t own = steps > overlap ? steps - overlap : 1;
    tiles.pieces =
        BSS_CHAOS_LANES * bss_divide_up(own, BSS_CHAOS_LANES * (BSS_LANE_MAX_STEPS - overlap));
    tiles.body = bss_divide_up(own, tiles.pieces);
    tiles.length = tiles.body + overlap < steps ? tiles.body + overlap : steps;
    return tiles;
}

static size_t start_of(const tiling* tiles, size_t piece)
{
    const size_t last = tiles->steps - tiles->length;
    return piece * tiles->body < last ? piece * tiles->body : last;
}

/* A piece keeps the steps from its own boundary up to the next piece's. */
static size_t boundary_of(const tiling* tiles, size_t piece)
{
    if (piece == 0) {
        return 0;
    }
    const bool follows_last = start_of(tiles, piece - 1) + tiles->length == tiles->steps;
    return follows_last || piece == tiles->pieces ? tiles->steps : piece * tiles->body + LEAD_IN;
}

static size_t valid_steps(const tiling* tiles, size_t piece)
{
    const bool is_last = start_of(tiles, piece) + tiles->length == tiles->steps;
    return is_last ? tiles->length : tiles->length - tiles->warm_up;
}

/* Returns the scale that gives the mixture unit variance. */
static double load_model(bss_chaos_decoder* decoder, const bss_chaos_model* model)
{
    const double power = bss_chaos_signal_power(model) + model->noise;
    const double scale = sqrt(power);
    bss_shadow* shadow = &decoder->shadow;
    shadow->sources = model->sources;
    shadow->maps = model->maps;
    shadow->attractors = model->attractors;
    for (size_t i = 0; i < model->sources; i++) {
        const double slack =
            model->maps[i].process_noise / fmax(model->noise / power, BSS_CHAOS_LEAST_NOISE);
        shadow->constraint_weight[i] =
            (float)(1.0 / (model->attractors[i].variance / CONSTRAINT_WEIGHT + slack));
    }
    for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
        decoder->lanes.offset[lane] = (float)((bss_chaos_offset(model) - model->level) / scale);
        decoder->lanes.noise[lane] = (float)(model->noise / power);
        for (size_t i = 0; i < model->sources; i++) {
            decoder->lanes.gain[i][lane] = (float)(model->gain[i] / scale);
        }
    }
    return scale;
}

/* Neighbouring lanes get opposite disturbances. */
static void disturb(bss_chaos_lanes* lanes, double share)
{
    const double deviation = share * sqrtf(lanes->noise[0]);
    bss_random random = bss_random_seeded(0, 0);
    for (size_t n = 0; n < lanes->steps; n++) {
        for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane += 2) {
            const float disturbance = (float)(deviation * bss_random_normal(&random));
            lanes->observed[n][lane] += disturbance;
            lanes->observed[n][lane + 1] -= disturbance;
        }
    }
}

static void shadow_lanes(bss_chaos_decoder* decoder, size_t steps, bool with_model)
{
    for (size_t step = 1; step <= steps; step++) {
        decoder->shadow_kernels->step(&decoder->shadow, &decoder->lanes,
                                      with_model && step == steps);
    }
}

static void load_pieces(bss_chaos_lanes* lanes, const tiling* tiles, size_t batch,
                        const float* mixture, double level, double scale)
{
    lanes->steps = tiles->length;
    for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
        bss_chaos_lane_load(lanes, lane, mixture + start_of(tiles, batch + lane), level, scale);
        const size_t valid = valid_steps(tiles, batch + lane);
        for (size_t n = 0; n < lanes->steps; n++) {
            lanes->valid[n][lane] = n < valid ? 1.0F : 0.0F;
        }
    }
}

/* Copies what a piece keeps into the path, and returns the part of the path that it filled. */
static bss_chaos_path keep_piece(const bss_chaos_lanes* lanes, const tiling* tiles, size_t piece,
                                 const bss_chaos_model* model, bss_chaos_path* path)
{
    const size_t first = boundary_of(tiles, piece);
    const size_t skipped = first - start_of(tiles, piece);
    bss_chaos_path kept = bss_chaos_path_slice(path, first, boundary_of(tiles, piece + 1) - first);
    for (size_t i = 0; i < model->sources; i++) {
        for (size_t n = 0; n < kept.steps; n++) {
            kept.orbit[i][n] = lanes->orbit[i][skipped + n][piece % BSS_CHAOS_LANES];
            kept.information[i][n] = lanes->information[i][skipped + n][piece % BSS_CHAOS_LANES];
        }
    }
    bss_chaos_path_subtract(&kept, model);
    return kept;
}

static void add_piece(evidence_sums* sums, const bss_shadow* shadow, size_t lane)
{
    for (size_t p = 0; p < shadow->columns; p++) {
        for (size_t q = 0; q <= p; q++) {
            sums->gram[p][q] += shadow->gram[p][q][lane];
        }
    }
}

typedef struct {
    double* value;
    double stated; /* of a map's parameter */
} unknown;

/* In the order of the shadow's columns. Returns their count. */
static size_t list_unknowns(bss_chaos_model* model, unknown* unknowns)
{
    size_t count = 0;
    unknowns[count++] = (unknown){&model->level, 0.0};
    for (size_t i = 0; i < model->sources; i++) {
        unknowns[count++] = (unknown){&model->gain[i], 0.0};
    }
    for (size_t i = 0; i < model->sources; i++) {
        for (size_t p = 0; p < model->maps[i].count; p++) {
            if (bss_map_is_adjustable(&model->maps[i], p)) {
                unknowns[count++] =
                    (unknown){&model->maps[i].parameters[p], model->stated[i].parameters[p]};
            }
        }
    }
    return count;
}

/* Each parameter is drawn towards its `prior_mean` with the strength `prior_precision`. */
static void solve_step(const evidence_sums* sums, const unknown* unknowns, size_t count,
                       const double* prior_mean, const double* prior_precision, double* step)
{
    double gram[UNKNOWNS * UNKNOWNS];
    for (size_t p = 0; p < count; p++) {
        for (size_t q = 0; q <= p; q++) {
            gram[p * count + q] = sums->gram[p + 1][q + 1];
        }
        gram[p * count + p] += prior_precision[p];
        step[p] = sums->gram[p + 1][BSS_SHADOW_RESIDUAL] +
                  prior_precision[p] * (prior_mean[p] - *unknowns[p].value);
    }
    bss_least_squares_solve(gram, count, step);
}

/* The step in which the maps' parameters are free, within their limits. */
static void solve_free(const evidence_sums* sums, const unknown* unknowns, size_t linear,
                       size_t count, double noise, double* step)
{
    double prior_mean[UNKNOWNS] = {0};
    double prior_precision[UNKNOWNS] = {0};
    for (size_t p = linear; p < count; p++) {
        prior_mean[p] = unknowns[p].stated;
        prior_precision[p] = noise / pow(PARAMETER_PRIOR * prior_mean[p], 2.0);
    }
    for (bool within_limits = false; !within_limits;) {
        solve_step(sums, unknowns, count, prior_mean, prior_precision, step);
        within_limits = true;
        for (size_t p = linear; p < count; p++) {
            const double change = *unknowns[p].value + step[p] - unknowns[p].stated;
            const double limit = PARAMETER_LIMIT * fabs(unknowns[p].stated);
            if (prior_mean[p] == unknowns[p].stated && fabs(change) > limit) {
                prior_mean[p] += copysign(limit, change);
                prior_precision[p] += FIXED_PRECISION * fabs(sums->gram[p + 1][p + 1]);
                within_limits = false;
            }
        }
    }
}

/* Replaces a step with one back to the stated parameters, unless that fits clearly worse. */
static void prefer_stated(const evidence_sums* sums, const unknown* unknowns, size_t linear,
                          size_t count, double noise, double* step)
{
    double prior_mean[UNKNOWNS] = {0};
    double prior_precision[UNKNOWNS] = {0};
    double back[UNKNOWNS];
    for (size_t p = linear; p < count; p++) {
        prior_mean[p] = unknowns[p].stated;
        prior_precision[p] = FIXED_PRECISION * fabs(sums->gram[p + 1][p + 1]);
    }
    solve_step(sums, unknowns, count, prior_mean, prior_precision, back);
    double loss = 0.0;
    for (size_t p = 0; p < count; p++) {
        for (size_t q = 0; q <= p; q++) {
            loss += (q < p ? 2.0 : 1.0) * sums->gram[p + 1][q + 1] * (back[p] - step[p]) *
                    (back[q] - step[q]);
        }
    }
    const double clear = (CLEAR_CHANGE + USEFUL_CHANGE * sums->kept) * noise;
    for (size_t p = 0; loss < clear && p < count; p++) {
        step[p] = p < linear ? back[p] : prior_mean[p] - *unknowns[p].value;
    }
}

static void improve(bss_chaos_model* model, const evidence_sums* sums, double scale,
                    bss_smoother_goal goal)
{
    const double measured = fmax(sums->energy / sums->kept, BSS_CHAOS_LEAST_NOISE * scale * scale);
    unknown unknowns[UNKNOWNS];
    const size_t linear = 1 + model->sources;
    const size_t all = list_unknowns(model, unknowns);
    double step[UNKNOWNS] = {0};
    if (goal == BSS_PASS_REFINE) {
        /* Pieces overlap, so the sums count some steps more than once. */
        const double noise = measured / (scale * scale) * sums->valid / sums->kept;
        solve_free(sums, unknowns, linear, all, noise, step);
        prefer_stated(sums, unknowns, linear, all, noise, step);
        model->noise = fmin(model->noise, measured);
    } else {
        const double none[UNKNOWNS] = {0};
        solve_step(sums, unknowns, linear, none, none, step);
        model->noise = measured;
    }
    for (size_t p = 0; p < all; p++) {
        *unknowns[p].value += isfinite(step[p]) ? step[p] * (p < linear ? scale : 1.0) : 0.0;
    }
}

bss_chaos_model bss_smoother_pass(bss_chaos_decoder* decoder, const bss_chaos_model* model,
                                  bss_chaos_path* path, bss_smoother_goal goal)
{
    const tiling tiles = tile(path->steps, model->sources);
    bss_chaos_lanes* lanes = &decoder->lanes;
    const bool is_lenient = goal == BSS_PASS_ROUGH || goal == BSS_PASS_REFINE;
    bss_chaos_decoder_prepare(decoder, model,
                              is_lenient ? BSS_TRELLIS_DITHERED : BSS_TRELLIS_USUAL);
    const double scale = load_model(decoder, model);
    evidence_sums sums = {0};
    for (size_t batch = 0; batch < tiles.pieces; batch += BSS_CHAOS_LANES) {
        load_pieces(lanes, &tiles, batch, path->mixture, model->level, scale);
        if (goal == BSS_PASS_REFINE) {
            disturb(lanes, REFINING_DISTURBANCE);
        }
        bss_chaos_decoder_run(decoder);
        if (goal == BSS_PASS_REFINE) {
            load_pieces(lanes, &tiles, batch, path->mixture, model->level, scale);
        }
        shadow_lanes(decoder, goal == BSS_PASS_REFINE ? REFINING_SHADOW_STEPS : SHADOW_STEPS, true);
        for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
            const bss_chaos_path kept = keep_piece(lanes, &tiles, batch + lane, model, path);
            const double error = bss_mean_square(kept.residual, kept.steps);
            if (kept.steps > 0 && (goal != BSS_PASS_TRACK || error < bss_chaos_lost_level(model))) {
                add_piece(&sums, &decoder->shadow, lane);
                sums.energy += error * (double)kept.steps;
                sums.kept += (double)kept.steps;
                sums.valid += (double)valid_steps(&tiles, batch + lane);
            }
        }
    }
    bss_chaos_model improved = *model;
    if (sums.kept > 0.0 && isfinite(sums.energy)) {
        improve(&improved, &sums, scale, goal);
    }
    return improved;
}

void bss_smoother_fit(bss_chaos_decoder* decoder, bss_chaos_model* model, bss_chaos_path* path)
{
    const double settled_change = PARAMETER_ERROR / sqrt((double)path->steps);
    *model = bss_smoother_pass(decoder, model, path, BSS_PASS_ROUGH);
    for (size_t pass = 1; pass <= MAX_PASSES; pass++) {
        const bss_chaos_model before = *model;
        *model = bss_smoother_pass(decoder, model, path, BSS_PASS_REFINE);
        bool has_settled = model->noise > CONVERGED * before.noise;
        for (size_t i = 0; i < model->sources; i++) {
            has_settled &= bss_map_is_close(&model->maps[i], &before.maps[i], settled_change);
        }
        if (has_settled) {
            break;
        }
    }
    model->noise = bss_smoother_pass(decoder, model, path, BSS_PASS_FIT).noise;
}

void bss_smoother_average(bss_chaos_decoder* decoder, const bss_chaos_model* model,
                          bss_chaos_path* path)
{
    bss_chaos_lanes* lanes = &decoder->lanes;
    bss_chaos_decoder_prepare(decoder, model, BSS_TRELLIS_FINE);
    const double scale = load_model(decoder, model);
    const tiling copies = {.steps = path->steps, .length = path->steps};
    load_pieces(lanes, &copies, 0, path->mixture, model->level, scale);
    disturb(lanes, AVERAGING_DISTURBANCE);
    bss_chaos_decoder_run(decoder);
    shadow_lanes(decoder, SHADOW_STEPS, false);
    for (size_t i = 0; i < model->sources; i++) {
        for (size_t n = 0; n < path->steps; n++) {
            path->orbit[i][n] = (float)bss_moments_of(lanes->orbit[i][n], BSS_CHAOS_LANES).mean;
        }
    }
}

double bss_smoother_refinement_cost(const bss_chaos_model* model)
{
    bss_chaos_model copy = *model;
    unknown unknowns[UNKNOWNS];
    const size_t count = list_unknowns(&copy, unknowns);
    double cost = 0.0;
    for (size_t p = 1 + model->sources; p < count; p++) {
        cost += 0.5 * pow((*unknowns[p].value / unknowns[p].stated - 1.0) / PARAMETER_PRIOR, 2.0);
    }
    return cost;
}
