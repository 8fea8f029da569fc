#include "runners/plugins/shared_library.hpp"

#include <cstdlib>
#include <exception>
#include <memory>

#include <cxxabi.h>
#include <dlfcn.h>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "runners/logging/console.hpp"

namespace harl {
namespace {

/// The loader's last error, with the symbol that it names as it is written in C++.
std::string loader_error() {
  constexpr std::string_view kUndefined = "undefined symbol: ";
  std::string message = dlerror();
  const size_t place = message.find(kUndefined);
  if (place == std::string::npos) return message;
  const std::string symbol = message.substr(place + kUndefined.size());
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text("nothing defines {}", readable ? std::string(readable.get()) : symbol);
}

std::string describe_current_exception() {
  if (!std::current_exception()) return "called std::terminate";
  try {
    throw;
  } catch (const std::exception& error) {
    return "threw: " + split(error.what(), '\n')[0];
  } catch (...) {
    return "threw something that is no std::exception";
  }
}

/// A handler of `std::terminate` takes no arguments.
std::string& file_being_opened() {
  static std::string file;
  return file;
}

[[noreturn]] void exit_with_message() {
  log_error(text("the plugin {} cannot be loaded: one of its static initialisers {}",
                 in_quotes(file_being_opened()), describe_current_exception()));
  std::_Exit(2);
}

void* open_or_terminate(const char* file) noexcept {
  // `dlopen` is declared not to throw, so a direct call would be compiled with nothing to stop one.
  void* (*const volatile may_throw)(const char*, int) = dlopen;
  // Every symbol is bound before any code runs, so that none can be missed in mid-run.
  return may_throw(file, RTLD_NOW | RTLD_LOCAL);
}

}  // namespace

void open_shared_library(const std::filesystem::path& file) {
  file_being_opened() = file.string();
  const std::terminate_handler earlier = std::set_terminate(exit_with_message);
  const void* library = open_or_terminate(file.c_str());
  std::set_terminate(earlier);
  if (library != nullptr) return;
  throw ConfigError(
      text("the plugin {} cannot be loaded: {}", in_quotes(file.string()), loader_error()));
}

}  // namespace harl
