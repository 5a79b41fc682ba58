//===- hop-random.cpp - Tests a target with random programs ---------------===//
//
// Each check runs in a process of its own, so that a crash or a hang is one
// more failure, with its seed and its program.
//
//===----------------------------------------------------------------------===//

#include "test/random/Checks.h"
#include "test/random/Writer.h"
#include "test/support/CudaDriver.h"

#include <cstring>
#include <iostream>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hop::test {

static constexpr const char *kUsage = R"(usage: hop-random [options]
  --target NAME   interp (the default), cpu or cuda
  --seeds A[-B]   the seeds to try, 0-99 by default
  --sizes NAME    small (the default), or realistic: extents such as 37 and
                  513, long loops, and sums of up to 100003 terms
  --threads N     for the cpu; by default each seed picks from 1 to 16
  --check NAME    only values, nans, gradient, second-order, forward or vmap.
                  The first is skipped without a compiled target or --through
  --through CMD   pipe the IR through a command first, such as
                  'hop-opt --hop-simplify', to find the pass at fault
  --shrink        make each failing program smaller before printing it
  --print         print the programs and check nothing
  --plant FAULT   test the guard pages: overrun, underrun or overwrite
)";

static constexpr unsigned kSecondsForACheck = 300;

namespace {

struct Options {
  Subject subject;
  uint64_t firstSeed = 0, lastSeed = 99;
  Sizes sizes = Sizes::Small;
  std::string check;
  bool shrinks = false, prints = false;
};

struct Outcome {
  Verdict verdict;
  std::string reason;
};

} // namespace

/// Throws a std::logic_error if the words make no sense.
static Options parseOptions(const std::vector<std::string> &words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string &flag = words[i];
    if (flag == "--target") {
      options.subject.target = words.at(++i);
    } else if (flag == "--seeds") {
      const std::string &range = words.at(++i);
      options.firstSeed = std::stoull(range);
      options.lastSeed = std::stoull(range.substr(range.find('-') + 1));
    } else if (flag == "--sizes") {
      options.sizes =
          std::map<std::string, Sizes>{{"small", Sizes::Small},
                                       {"realistic", Sizes::Realistic}}
              .at(words.at(++i));
    } else if (flag == "--threads") {
      int threads = std::stoi(words.at(++i));
      if (threads < 1)
        throw std::invalid_argument(flag);
      options.subject.threads = threads;
    } else if (flag == "--check") {
      options.check = words.at(++i);
      if (std::ranges::count(allChecks(), options.check, &Check::name) == 0)
        throw std::invalid_argument(options.check);
    } else if (flag == "--through") {
      options.subject.through = words.at(++i);
    } else if (flag == "--plant") {
      options.subject.fault =
          std::map<std::string, PlantedFault>{
              {"overrun", PlantedFault::Overrun},
              {"underrun", PlantedFault::Underrun},
              {"overwrite", PlantedFault::Overwrite}}
              .at(words.at(++i));
    } else if (flag == "--shrink") {
      options.shrinks = true;
    } else if (flag == "--print") {
      options.prints = true;
    } else {
      throw std::invalid_argument(flag);
    }
  }
  if (options.firstSeed > options.lastSeed)
    throw std::invalid_argument("--seeds");
  return options;
}

/// The exit code of a check that ran to its end is this plus its verdict.
static constexpr int kFirstVerdictCode = 64;

[[noreturn]] static void runAndExit(const Check &check,
                                    const RandomProgram &program,
                                    const Subject &subject) {
  const rlimit noCore{};
  setrlimit(RLIMIT_CORE, &noCore);
  alarm(kSecondsForACheck);
  Verdict verdict = Verdict::Failed;
  try {
    // Only now, since a CUDA driver does not survive a fork.
    if (subject.target == "cuda")
      chooseCudaDriver();
    verdict = check.run(program, subject);
  } catch (const std::exception &error) {
    std::cerr << error.what();
    if (lacksLibdevice(error))
      verdict = Verdict::Skipped;
  }
  _exit(kFirstVerdictCode + static_cast<int>(verdict));
}

static Outcome runApart(const Check &check, const RandomProgram &program,
                        const Subject &subject) {
  int ends[2];
  std::cout.flush();
  pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0)
    return {Verdict::Failed, cat("no process: ", std::strerror(errno))};
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    runAndExit(check, program, subject);
  }

  close(ends[1]);
  std::string reason;
  char block[4096];
  for (ssize_t size = 0; (size = read(ends[0], block, sizeof(block))) > 0;)
    reason.append(block, size);
  close(ends[0]);
  reason.resize(std::min<size_t>(reason.size(), 2000));

  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status))
    return {Verdict::Failed,
            cat("killed: ", strsignal(WTERMSIG(status)), ' ', reason)};
  int code = WEXITSTATUS(status) - kFirstVerdictCode;
  if (code < 0 || code > static_cast<int>(Verdict::Failed))
    return {Verdict::Failed, cat("exited early: ", reason)};
  return {static_cast<Verdict>(code), reason};
}

/// Prunes each expression in turn that the failure does not need.
static void shrink(const Check &check, const Subject &subject,
                   RandomProgram &program, Outcome &failure) {
  std::set<uint64_t> pruned;
  for (size_t next = 0; next < program.expressions.size();) {
    std::set<uint64_t> more = pruned;
    more.insert(program.expressions[next]);
    RandomProgram smaller = generateProgram(program.seed, program.sizes, more);
    Outcome outcome = runApart(check, smaller, subject);
    if (outcome.verdict != Verdict::Failed) {
      ++next;
      continue;
    }
    pruned = std::move(more);
    program = std::move(smaller);
    failure = std::move(outcome);
  }
}

static void report(const Check &check, const Subject &subject, bool shrinks,
                   RandomProgram program, Outcome failure) {
  if (shrinks)
    shrink(check, subject, program, failure);
  std::cout << "FAILED: seed " << program.seed << ", check " << check.name
            << ", target " << subject.target;
  if (subject.target == "cpu")
    std::cout << ", threads " << subject.threads;
  std::cout << ": " << failure.reason << '\n' << program.text << '\n';
}

/// Not the host's count, so that a seed means the same on every machine.
static unsigned chooseThreads(uint64_t seed) {
  return Random(~seed).oneOf({1, 2, 2, 3, 3, 4, 7, 16});
}

static bool runSeeds(const Options &options) {
  std::map<std::string, std::map<Verdict, int64_t>> counts;
  for (uint64_t seed = options.firstSeed; seed <= options.lastSeed; ++seed) {
    RandomProgram program = generateProgram(seed, options.sizes);
    if (options.prints) {
      std::cout << "// seed " << seed << '\n' << program.text << "// -----\n";
      continue;
    }
    Subject subject = options.subject;
    if (subject.threads == 0)
      subject.threads = chooseThreads(seed);
    for (const Check &check : allChecks()) {
      if (!options.check.empty() && options.check != check.name)
        continue;
      Outcome outcome = runApart(check, program, subject);
      ++counts[check.name][outcome.verdict];
      if (outcome.verdict == Verdict::Failed)
        report(check, subject, options.shrinks, program, outcome);
    }
  }

  bool isSound = true;
  for (auto &[name, count] : counts) {
    std::cout << name << ": " << count[Verdict::Passed] << " passed, "
              << count[Verdict::Failed] << " failed, "
              << count[Verdict::IllConditioned] << " ill-conditioned, "
              << count[Verdict::Skipped] << " skipped\n";
    // That excuse must stay rare, or it would hide faults.
    isSound &=
        count[Verdict::Failed] == 0 &&
        count[Verdict::IllConditioned] <= 2 + count[Verdict::Passed] / 50;
  }
  return isSound;
}

} // namespace hop::test

int main(int argc, char **argv) try {
  return hop::test::runSeeds(hop::test::parseOptions({argv + 1, argv + argc}))
             ? 0
             : 1;
} catch (const std::exception &) {
  std::cerr << hop::test::kUsage;
  return 2;
}
