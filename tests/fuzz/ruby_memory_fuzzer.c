/*
 * The self-check, the thread list, the walkers and the namer, over the memory of a real Ruby: the
 * one that FUZZ_RUBY names. Random bytes would fail the first check, so an input is instead a list
 * of changes to the words that a clean run reads. Only our copy is changed.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "fuzz.h"
#include "naming/work.h"
#include "proc/proc.h"
#include "ruby/attach.h"
#include "ruby/method.h"
#include "ruby/observer.h"
#include "ruby/stack.h"
#include "ruby/state.h"

#define PAGE 4096
#define MAX_CHANGES 32
#define MAX_PAGES 16384
#define METHOD_SLOTS 64

static const char program[] =
    "module Outer; class Inner; def self.go(&b) = [1].each { new.deep(3, &b) };"
    "def deep(n, &b) = n.zero? ? (begin; raise; rescue; b.call; end) : deep(n - 1, &b); end; end;"
    "lock = Mutex.new.lock; Thread.new { lock.lock }.name = 'waiter';"
    "Thread.new { Fiber.new { eval('Outer::Inner.go { sleep }') }.resume };"
    "Thread.pass until Thread.list.count(&:stop?) == 2;"
    "module ActionController; class Metal; def dispatch(name, request) = yield; end; end;"
    "class PostsController < ActionController::Metal; def initialize = @user = {id: [7]}; end;"
    "Thread.current[:tenant] = (1..20).to_h { [\"key#{_1}\", :acme] };"
    "PostsController.new.dispatch('show', []) { Outer::Inner.go { Process.kill(:STOP, $$) } }";

static const struct label_options labels = {
    {"a=ActionController::Metal#dispatch:self.@user[:id][0]", "b=tenant[:key20]",
     "c=Outer::Inner#deep:n", "d=Process.kill:$1"},
    .count = 4,
};

struct change {
    uint16_t word; /* an index in `words` */
    uint16_t kind;
    uint64_t operand;
} __attribute__((packed));

static struct {
    struct proc_memory live;
    struct ruby_binaries binaries;
    struct ruby_image image;
    struct ruby_vm vm;
    struct rule_set *rules;
    struct map pages;
    size_t values; /* found so far */
    bool is_learning;
    struct map known;
    address_list words;
} target;

static uint8_t *page_at(uint64_t address)
{
    uint64_t number = address / PAGE;
    uint8_t *page = number ? map_get(&target.pages, number) : NULL;
    if (page || !number || target.pages.count == MAX_PAGES)
        return page;
    page = xmalloc(PAGE);
    if (memory_read(&target.live.memory, number * PAGE, page, PAGE))
        map_put(&target.pages, number, page);
    else
        free(STEAL(page));
    return page;
}

static void learn(uint64_t address, size_t size)
{
    for (uint64_t word = address & ~7ULL; word < address + size; word += sizeof(word)) {
        if (!map_get_number(&target.known, word))
            vec_push(&target.words, word);
        map_put_number(&target.known, word, true);
    }
}

static bool read_copy(__attribute__((unused)) void *context, uint64_t address, void *into,
                      size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *page = page_at(address + done);
        size_t offset = (address + done) % PAGE;
        part = size - done < PAGE - offset ? size - done : PAGE - offset;
        if (!page)
            return false;
        memcpy((uint8_t *)into + done, page + offset, part);
    }
    if (target.is_learning)
        learn(address, size);
    return true;
}

static const struct memory copy = {.read = read_copy};

static size_t name_stack(const struct ruby *ruby, uint64_t ec)
{
    size_t named = 0;
    raw_frames frames = {0};
    ruby_read_stack(ruby, ec, 0, &frames);
    vec_for_each (frame, &frames) {
        struct ruby_method *method = ruby_method_create(ruby, frame);
        if (method)
            lines_at(&method->lines, frame->pc & ~RAW_FRAME_FINISH);
        named += method != NULL;
        ruby_method_destroy(method);
    }
    vec_deinit(&frames);
    return named;
}

static void drop_segment(void *context, const struct segment_record *record, size_t size)
{
    (void)context, (void)record, (void)size;
}

/* Returns how many rules found a value. */
static size_t name_values(const struct ruby *ruby, const struct ruby_thread *thread, bool polls)
{
    struct id_slot methods[METHOD_SLOTS] = {0};
    struct ruby_observer *observer =
        ruby_observer_create(&(struct ruby_observer_options){.rules = &target.rules->rules,
                                                             .methods = methods,
                                                             .method_slot_mask = METHOD_SLOTS - 1,
                                                             .stacks_move = polls,
                                                             .segment = drop_segment});
    struct sample_record record = {.header = {.serial = 1}};
    const uint8_t *values = ruby_observe(observer, ruby, thread, &record).values;
    struct findings findings = {target.rules, values, .end = values + record.values_size};
    size_t found = 0;
    for (struct finding finding; findings_next(&findings, &finding);) {
        AUTO_FREE char *text = NULL;
        if (finding.meaning->purpose == RULE_FRAMEWORK)
            work_text(&finding, &text);
        else if (finding.part_count && finding.parts[0]->kind > VALUE_UNREADABLE)
            text = value_text(finding.parts[0]);
        found += text != NULL;
    }
    ruby_observer_destroy(observer);
    return found;
}

/* Returns how many frames had a name. */
static size_t read_everything(void)
{
    struct error err;
    struct ruby_vm vm;
    ruby_attach(&vm, &target.image, &copy, &err);

    /* As if the damage had come after the check. */
    const struct ruby ruby = {&target.vm, &copy};
    address_list holders = {0}, threads = {0};
    size_t named = 0;
    ruby_list_gvl_holders(&ruby, &holders);
    vec_for_each (holder, &holders) {
        struct ruby_gvl gvl = {0};
        ruby_read_gvl(&ruby, *holder, &gvl);
        ruby_list_threads(&ruby, *holder, &threads);
        vec_for_each (address, &threads) {
            struct ruby_thread thread;
            if (!ruby_read_thread(&ruby, *address, &thread))
                continue;
            ruby_state_of_sleeper(&ruby, &thread, &gvl, "Kernel#sleep");
            free(ruby_thread_birthplace(&ruby, thread.proc));
            named += name_stack(&ruby, thread.ec);
            target.values += name_values(&ruby, &thread, false);
            name_values(&ruby, &thread, true);
        }
    }
    vec_deinit(&holders);
    vec_deinit(&threads);
    return named;
}

static pid_t start_ruby(void)
{
    const char *ruby = getenv("FUZZ_RUBY") ?: "ruby";
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp(ruby, ruby, "--disable-gems", "-e", program, NULL);
        _exit(1);
    }
    waitpid(pid, NULL, WUNTRACED);
    return pid;
}

static void prepare(void)
{
    struct error err;
    pid_t pid = start_ruby();
    if (!proc_memory_open(&target.live, pid, &err) ||
        !ruby_find_image(&target.binaries, pid, &target.image, &err) || !target.image.binary ||
        ruby_attach(&target.vm, &target.image, &copy, &err) != ATTACH_DONE)
        abort();
    target.rules = rule_set_create(&labels, &err);
    target.is_learning = true;
    if (read_everything() < 20 || target.values <= labels.count)
        abort();
    target.is_learning = false;
}

static uint64_t word_address(uint64_t index)
{
    return target.words.items[index % target.words.count];
}

static uint64_t changed(uint64_t old, struct change change)
{
    switch (change.kind % 5) {
    case 0:
        return change.operand;
    case 1:
        return old ^ 1ULL << change.operand % 64;
    case 2:
        return old + (uint64_t)(int16_t)change.operand;
    case 3: /* these two make cycles, and objects of the wrong type */
        return word_address(change.word + (uint64_t)(int16_t)change.operand);
    default:
        return memory_word(&copy, word_address((uint16_t)change.operand));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!target.words.count)
        prepare();
    struct {
        uint64_t *place, old;
    } undo[MAX_CHANGES];
    size_t count = 0;
    for (struct change change; count < MAX_CHANGES && count < size / sizeof(change); count++) {
        memcpy(&change, data + count * sizeof(change), sizeof(change));
        uint64_t address = word_address(change.word);
        uint64_t *place = (uint64_t *)(page_at(address) + address % PAGE);
        undo[count].place = place;
        undo[count].old = *place;
        *place = changed(*place, change);
    }
    read_everything();
    while (count--)
        *undo[count].place = undo[count].old;
    return 0;
}
