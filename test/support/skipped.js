/** The test's suites and the test, from the outermost inwards. */
const lineage = (task) => (task.type === 'module' ? [] : [...lineage(task.parent), task]);

function skipOf(test) {
  const tasks = lineage(test);
  const suite = tasks.find((task) => task.meta().skipReason);
  if (suite) return { title: suite.fullName, ...suite.meta() };
  const failed = [test.module, ...tasks].some((task) => task.type !== 'test' && task.errors().length > 0);
  if (failed) return { title: test.parent.fullName ?? 'all', skipReason: 'the set-up failed' };
  return { title: test.fullName, skipReason: test.result().note ?? 'no reason was given' };
}

/** A line for each skipped suite or test of a run. Tests that `namePattern` (-t) left out were not asked for. */
export function skippedIn(testModules, namePattern) {
  const lines = new Map();
  for (const testModule of testModules) {
    for (const test of testModule.children.allTests('skipped')) {
      const names = lineage(test).map(({ name }) => name);
      if (namePattern && !namePattern.test(names.join(' '))) continue;
      const { title, skipReason, lacksProgram = false } = skipOf(test);
      const text = `${testModule.relativeModuleId}: ${title} (${skipReason})`;
      lines.set(text, { text, lacksProgram });
    }
  }
  return [...lines.values()];
}
