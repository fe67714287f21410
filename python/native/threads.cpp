// Releasing and taking the GIL, also while the interpreter exits and daemon threads still run.
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "binding.hpp"
#include "reelfeed/system.hpp"

namespace reelfeed::python {
namespace {

/// An interrupted call ends at its next poll, unless the caller's own function holds it up.
constexpr std::chrono::seconds kLongestWaitAtExit{5};

// The GIL guards these.
int calls_running = 0;
std::optional<std::thread::id> exiting_thread;

thread_local int calls_of_this_thread = 0;

/// Once Python is finalizing, it ends a daemon thread that wants the GIL by unwinding its stack,
/// which would abort in C++. Such a thread sleeps on instead. `step` may only call Python's C API.
template <typename Step>
auto run_or_sleep(Step step) {
  try {
    return step();
  } catch (...) {
    for (;;) pause();
  }
}

/// SystemExit ends a thread silently, and releases the locks that it holds.
void end_thread_at_exit() {
  if (!exiting_thread || *exiting_thread == std::this_thread::get_id()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

/// Asks PyTorch, but neither imports it nor makes it start CUDA.
bool torch_is_capturing() {
  const nb::object cuda = nb::borrow(PyDict_GetItemString(PyImport_GetModuleDict(), "torch.cuda"));
  const auto says = [&](const char* question) {
    if (!nb::hasattr(cuda, question)) return false;  // Another thread may still be importing it.
    const nb::object answer =
        nb::steal(run_or_sleep([&] { return PyObject_CallMethod(cuda.ptr(), question, nullptr); }));
    if (answer) return answer.is(nb::handle(Py_True));
    // After a CUDA error, the program must still be able to save a loader's state.
    if (PyErr_ExceptionMatches(PyExc_RuntimeError) == 0) throw nb::python_error();
    PyErr_Clear();
    return false;
  };
  return cuda && says("is_initialized") && says("is_current_stream_capturing");
}

void end_calls_of_other_threads() {
  exiting_thread = std::this_thread::get_id();
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitAtExit;
  while (calls_running > calls_of_this_thread && std::chrono::steady_clock::now() < deadline) {
    const Unlocked unlocked;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

Unlocked::Unlocked() : interruptible_(check_signals) {
  set_capturing(Py_IsInitialized() != 0 && torch_is_capturing());
  end_thread_at_exit();
  ++calls_running;
  ++calls_of_this_thread;
  state_ = PyEval_SaveThread();
}

Unlocked::~Unlocked() {
  run_or_sleep([&] { PyEval_RestoreThread(state_); });
  --calls_running;
  --calls_of_this_thread;
}

Locked::Locked() {
  if (!Py_IsInitialized()) throw Cancelled();
  state_ = run_or_sleep(PyGILState_Ensure);
}

Locked::~Locked() { PyGILState_Release(state_); }

void check_signals() {
  const Locked locked;
  end_thread_at_exit();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

nb::object call_back(nb::handle function, const nb::tuple& arguments) {
  end_thread_at_exit();
  auto result =
      nb::steal(run_or_sleep([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); }));
  if (!result) throw nb::python_error();
  end_thread_at_exit();
  return result;
}

void bind_threads(nb::module_& module) {
  pthread_atfork(nullptr, nullptr, [] {
    calls_running = calls_of_this_thread;
    exiting_thread.reset();
  });
  module.def("end_calls_of_other_threads", end_calls_of_other_threads);
}

}  // namespace reelfeed::python
