//===- Setting.h - An environment variable, for a while ---------*- C++ -*-===//

#ifndef HOP_TEST_SUPPORT_SETTING_H
#define HOP_TEST_SUPPORT_SETTING_H

#include <cstdlib>
#include <optional>
#include <string>

namespace hop::test {

/// Sets an environment variable for as long as it lives.
class Setting {
public:
  Setting(const char *name, const char *value) : name(name) {
    if (const char *old = std::getenv(name))
      before = old;
    setenv(name, value, /*overwrite=*/1);
  }
  ~Setting() {
    if (before)
      setenv(name, before->c_str(), /*overwrite=*/1);
    else
      unsetenv(name);
  }
  Setting(const Setting &) = delete;
  Setting &operator=(const Setting &) = delete;

private:
  const char *name;
  std::optional<std::string> before;
};

} // namespace hop::test

#endif // HOP_TEST_SUPPORT_SETTING_H
