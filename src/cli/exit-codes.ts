export const EXIT = { completed: 0, failed: 1, badUsage: 2, overBudget: 3, interrupted: 130 } as const
