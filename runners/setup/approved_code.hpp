// The code that this user has trained with or agreed to, as one empty file for each piece in
// $XDG_STATE_HOME/harl/approved_code.
#pragma once

#include <string>
#include <vector>

#include "harl/core/config/json.hpp"

namespace harl {

/// Stands for some code as it is now, where it is now. Whoever unpacks another file in its place,
/// or calls it with other arguments, has other code.
class CodeIdentity {
 public:
  /// `names` are paths, or Python's "module:function" and "file.py:function".
  CodeIdentity(const std::vector<std::string>& names, const Json& arguments);

  bool is_approved() const;
  /// Where that cannot be written, the user is asked again.
  void approve() const;

 private:
  std::string digest_;
};

}  // namespace harl
