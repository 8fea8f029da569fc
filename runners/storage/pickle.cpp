#include "runners/storage/pickle.hpp"

#include <map>

#include "harl/core/util/text.hpp"
#include "runners/storage/bytes.hpp"

namespace harl {
namespace {

using Kind = PickleNode::Kind;

/// The stack machine of pickle protocols 2 to 5, as far as state dictionaries use it.
class Machine {
 public:
  explicit Machine(std::string_view bytes) : in_(bytes) {}

  Pickle run() {
    for (auto code = in_.number<uint8_t>(); code != '.'; code = in_.number<uint8_t>()) {
      if (!push_value(code) && !build(code) && !keep_books(code)) {
        throw ConfigError(text("it holds more than tensors (pickle opcode {:#04x})", code));
      }
    }
    const size_t root = pop();
    return {std::move(nodes_), root};
  }

 private:
  bool push_value(uint8_t code) {
    switch (code) {
      case 'K':  // BININT1
        return push({Kind::kInteger, in_.number<uint8_t>()});
      case 'M':  // BININT2
        return push({Kind::kInteger, in_.number<uint16_t>()});
      case 'J':  // BININT
        return push({Kind::kInteger, in_.number<int32_t>()});
      case 'X':  // BINUNICODE
        return push({Kind::kText, 0, std::string(in_.take(in_.number<uint32_t>()))});
      case 0x8c:  // SHORT_BINUNICODE
        return push({Kind::kText, 0, std::string(in_.take(in_.number<uint8_t>()))});
      case 'c': {  // GLOBAL
        const std::string_view module = in_.line();
        return push_global(module, in_.line());
      }
      case 'G':  // BINFLOAT
        in_.take(8);
        return push({});
      case 'N':   // NONE
      case 0x88:  // NEWTRUE
      case 0x89:  // NEWFALSE
        return push({});
      case ')':  // EMPTY_TUPLE
      case ']':  // EMPTY_LIST
      case '}':  // EMPTY_DICT
        return push({Kind::kCollection});
      default:
        return false;
    }
  }

  bool build(uint8_t code) {
    switch (code) {
      case 0x85:  // TUPLE1
      case 0x86:  // TUPLE2
      case 0x87:  // TUPLE3
        return push({.kind = Kind::kCollection, .items = pop(code - 0x84U)});
      case 't':  // TUPLE
        return push({.kind = Kind::kCollection, .items = pop_to_mark()});
      case 'a':  // APPEND
        return extend(pop(1));
      case 's':  // SETITEM
        return extend(pop(2));
      case 'e':  // APPENDS
      case 'u':  // SETITEMS
        return extend(pop_to_mark());
      case 0x93: {  // STACK_GLOBAL
        const std::vector<size_t> names = pop(2);
        return push_global(nodes_[names[0]].text, nodes_[names[1]].text);
      }
      case 'R': {  // REDUCE
        const std::vector<size_t> call = pop(2);
        if (nodes_[call[0]].kind != Kind::kGlobal) throw malformed();
        return push({Kind::kCall, 0, nodes_[call[0]].text, call[1]});
      }
      case 'Q':  // BINPERSID
        return push({.kind = Kind::kPersistent, .arguments = pop()});
      case 'b':  // BUILD sets attributes, which for a state dictionary are only module versions.
        pop();
        return true;
      default:
        return false;
    }
  }

  bool keep_books(uint8_t code) {
    switch (code) {
      case 0x80:  // PROTO
      case 0x95:  // FRAME
        in_.take(code == 0x80 ? 1 : 8);
        return true;
      case '(':  // MARK
        marks_.push_back(stack_.size());
        return true;
      case 'q':  // BINPUT
        return remember(in_.number<uint8_t>());
      case 'r':  // LONG_BINPUT
        return remember(in_.number<uint32_t>());
      case 0x94:  // MEMOIZE
        return remember(memo_.size());
      case 'h':  // BINGET
        return recall(in_.number<uint8_t>());
      case 'j':  // LONG_BINGET
        return recall(in_.number<uint32_t>());
      default:
        return false;
    }
  }

  static ConfigError malformed() { return ConfigError("its pickle is malformed"); }

  bool push(PickleNode node) {
    stack_.push_back(nodes_.size());
    nodes_.push_back(std::move(node));
    return true;
  }

  bool push_global(std::string_view module, std::string_view name) {
    // Calls copy the name, so a long one could be made to fill the memory.
    if (module.size() + name.size() > 200) throw malformed();
    return push({Kind::kGlobal, 0, text("{}.{}", module, name)});
  }

  size_t top() const {
    if (stack_.empty()) throw malformed();
    return stack_.back();
  }

  std::vector<size_t> pop(size_t count) {
    if (count > stack_.size()) throw malformed();
    std::vector<size_t> popped(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }

  size_t pop() { return pop(1)[0]; }

  std::vector<size_t> pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) throw malformed();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  bool extend(const std::vector<size_t>& items) {
    std::vector<size_t>& own = nodes_[top()].items;
    own.insert(own.end(), items.begin(), items.end());
    return true;
  }

  bool remember(size_t key) {
    memo_[key] = top();
    return true;
  }

  bool recall(size_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) throw malformed();
    stack_.push_back(found->second);
    return true;
  }

  ByteReader in_;
  std::vector<PickleNode> nodes_;
  std::vector<size_t> stack_;
  std::vector<size_t> marks_;
  std::map<size_t, size_t> memo_;
};

}  // namespace

Pickle read_pickle(std::string_view bytes) { return Machine(bytes).run(); }

}  // namespace harl
