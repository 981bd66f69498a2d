/*
 * The importers. Each fills a fresh profile, or fails with a message that completes "cannot read
 * FILE: ". formats.c has the table that chooses among them.
 */
#pragma once

#include "import/document.h"

/* These are told by a file's first bytes. */
bool looks_like_pprof(const uint8_t *bytes, size_t size); /* text does not */
bool read_pprof(struct input *input, struct profile *profile, struct error *err);
bool read_pprof_bytes(const uint8_t *bytes, size_t size, struct profile *profile,
                      struct error *err);

bool looks_like_zstd(const uint8_t *bytes, size_t size);
bool read_zstd_pprof(struct input *input, struct profile *profile, struct error *err);

bool looks_like_rbspy(const uint8_t *bytes, size_t size);
bool read_rbspy(struct input *input, struct profile *profile, struct error *err);

/* For any other file. It clears `is_collapsed` if it fails because the file is something else. */
bool read_collapsed(struct input *input, struct profile *profile, bool *is_collapsed,
                    struct error *err);

/* These are told by what a JSON or Marshal file holds, and fail by failing the document. */
bool is_stackprof(const json_t *root);
void read_stackprof(struct document *document);

bool is_vernier(const json_t *root);
void read_vernier(struct document *document);

bool is_pf2_dump(const json_t *root);
void read_pf2_dump(struct document *document);

bool is_pf2_json(const json_t *root);
void read_pf2_json(struct document *document);

bool is_firefox(const json_t *root);
void read_firefox(struct document *document);

bool is_rperf(const json_t *root);
void read_rperf(struct document *document);

bool is_speedscope(const json_t *root);
void read_speedscope(struct document *document);

bool is_cpuprofile(const json_t *root);
void read_cpuprofile(struct document *document);
