// It calls a function that no library has.
void lost_function(int);

namespace {

[[gnu::constructor]] void call_lost_function() { lost_function(1); }

}  // namespace
