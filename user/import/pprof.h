/* The field numbers of pprof's profile.proto, and the conventions of rbpf's own pprof files. */
#pragma once

/* The largest file that rbpf reads, once gunzipped. */
#define PPROF_MAX_SIZE (512U << 20)

/* The sample types of `enum memory_metric`, as Go's heap profiles have them; and of page faults. */
#define PPROF_MEMORY_TYPES "alloc_objects", "alloc_space", "inuse_objects", "inuse_space"
#define PPROF_TOUCHED_TYPE "touched_space"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_64_BIT = 1,
    WIRE_SIZED = 2,
    WIRE_32_BIT = 5
};

enum pprof_profile_field {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_MAPPING = 3,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_TIME = 9,
    PPROF_DURATION = 10,
    PPROF_PERIOD_TYPE = 11,
    PPROF_PERIOD = 12,
    PPROF_COMMENT = 13,
    PPROF_DEFAULT_SAMPLE_TYPE = 14,
};

enum pprof_value_type_field {
    VALUE_TYPE = 1,
    VALUE_UNIT = 2
};
enum pprof_sample_field {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3
};
enum pprof_label_field {
    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3
};
enum pprof_location_field {
    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4
};
enum pprof_line_field {
    LINE_FUNCTION = 1,
    LINE_NUMBER = 2
};
enum pprof_function_field {
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_FIRST_LINE = 5
};

enum pprof_mapping_field {
    MAPPING_ID = 1,
    MAPPING_START = 2,
    MAPPING_LIMIT = 3,
    MAPPING_OFFSET = 4,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
    MAPPING_HAS_INLINES = 10,
};

/* pprof has no kinds of frame. Those without a library get a mapping named for their kind. */
static const char *const PPROF_KIND_MAPPINGS[] = {"[ruby]", "[cfunc]", "[native]",
                                                  "[kernel.kallsyms]", "[marker]"};

/* Put before the key of a program's label when rbpf uses that key itself. */
#define PPROF_LABEL_PREFIX "label."

/*
 * A key of the context, such as "endpoint", is a label of that name. It gets this prefix, as often
 * as it takes, if the program has a label of that name. A comment says which labels are of the
 * context: it has these words, and then each one's key after a space.
 */
#define PPROF_CONTEXT_PREFIX "context_"
#define PPROF_CONTEXT_COMMENT "rbpf read these labels from the stack:"
