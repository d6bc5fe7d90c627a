/* Preloaded when a step that died by a signal is run again. Each process that dies so appends to the file
   TRACES a line "crash SIGNAL IS_STACK_OVERFLOW PROGRAM", and a line "frame OFFSET MODULE" for each frame. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#ifndef TRACES
#define TRACES "traces"
#endif
#define MOST_FRAMES 48

static char stack[1 << 17], report[1 << 15], program[1024];
static size_t length;
static int frames, dying_of;

static void append(const char *format, unsigned long number, const char *text) {
  size_t room = sizeof report - length;
  int wanted = snprintf(report + length, room, format, number, text);
  if (wanted > 0 && (size_t)wanted < room) length += wanted;
}

static int note_if_inside(struct dl_phdr_info *module, size_t size, void *address) {
  uintptr_t offset = (uintptr_t)address - module->dlpi_addr;
  int i;
  (void)size;
  for (i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) {
      append("frame %lx %s\n", offset, module->dlpi_name[0] ? module->dlpi_name : program);
      return 1;
    }
  }
  return 0;
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *unused) {
  int was_interrupted = 0;
  uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
  (void)unused;
  if (!frames && !was_interrupted) return _URC_NO_REASON; /* the handler's own */
  /* A return address is that of the instruction after the call, which may be on the next line. */
  dl_iterate_phdr(note_if_inside, (void *)(address - !was_interrupted));
  return ++frames < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void die(void) {
  int file = open(TRACES, O_WRONLY | O_APPEND | O_CREAT, 0644);
  if (write(file, report, length) < 0) length = 0;
  signal(dying_of, SIG_DFL);
  raise(dying_of);
}

/* Returns the stack pointer. After a call through a bad pointer, it also steps back into the caller. */
static uintptr_t mend_context(ucontext_t *context, uintptr_t fault) {
#if defined(__x86_64__)
  greg_t *registers = context->uc_mcontext.gregs;
  if (dying_of == SIGSEGV && (uintptr_t)registers[REG_RIP] == fault) {
    registers[REG_RIP] = *(greg_t *)registers[REG_RSP] - 1;
    registers[REG_RSP] += 8;
  }
  return registers[REG_RSP];
#elif defined(__aarch64__)
  if (dying_of == SIGSEGV && context->uc_mcontext.pc == fault)
    context->uc_mcontext.pc = context->uc_mcontext.regs[30] - 4;
  return context->uc_mcontext.sp;
#else
  (void)context, (void)fault;
  return 0;
#endif
}

static void on_signal(int number, siginfo_t *info, void *context) {
  uintptr_t fault = (uintptr_t)info->si_addr, top;
  if (dying_of) die(); /* the stack is too damaged to unwind further */
  dying_of = number;
  top = mend_context((ucontext_t *)context, fault);
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) strcpy(program, "?");
  append("crash %lu %s", number, number == SIGSEGV && top && fault - top + 65536 < 131072 ? "1" : "0");
  append(" %.0lu%s\n", 0, program);
  _Unwind_Backtrace(note_frame, NULL);
  die();
}

__attribute__((constructor)) static void install(void) {
  static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  struct sigaction action, before;
  stack_t spare;
  size_t i;
  spare.ss_sp = stack, spare.ss_size = sizeof stack, spare.ss_flags = 0;
  sigaltstack(&spare, NULL);
  memset(&action, 0, sizeof action);
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (i = 0; i < sizeof fatal / sizeof *fatal; i++)
    if (!sigaction(fatal[i], NULL, &before) && before.sa_handler == SIG_DFL) sigaction(fatal[i], &action, NULL);
}
