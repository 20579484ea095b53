import { z } from "zod";
import { MODEL_APIS, THINKING_LEVELS } from "./models";
import { MODES } from "./permissions";

const action = z.enum(["allow", "ask", "deny"]);
export const ruleSetSchema = z.record(
	z.string(),
	z.union([action, z.record(z.string(), action)]),
);

const dollars = z.number().min(0);
const limit = (value: number, title: string, description: string) =>
	z.int().min(0).default(value).meta({ title, description });

const provider = z.strictObject({
	api: z.enum(MODEL_APIS).optional(),
	baseUrl: z.url({ protocol: /^https?$/ }).optional(),
	apiKey: z.string().optional(),
	models: z
		.array(
			z.strictObject({
				id: z.string().min(1),
				name: z.string().optional(),
				contextWindow: z.int().positive().optional(),
				maxTokens: z.int().positive().optional(),
				reasoning: z.boolean().optional(),
				cost: z
					.strictObject({
						input: dollars,
						output: dollars,
						cacheRead: dollars.optional(),
						cacheWrite: dollars.optional(),
					})
					.optional(),
			}),
		)
		.default([]),
});

const subagents = z.strictObject({
	model: z.string().nullable().default(null),
	thinking: z.enum(THINKING_LEVELS).nullable().default(null),
	systemPromptMode: z.enum(["append", "replace"]).default("append"),
	backgroundNotify: z.enum(["trigger", "context"]).default("trigger"),
	models: z.array(z.string()).default([]),
	fork: z.boolean().default(true),
	forksPerTask: limit(
		16,
		"Forks per task",
		"The most forks an agent may make of a task or conversation. 0 lifts the limit.",
	),
	maxRunning: limit(
		16,
		"Running at once",
		"The rest wait in a queue. A parent that only waits holds no place.",
	),
	maxPerMessage: limit(
		200,
		"Subagents per message",
		"Counted over the whole tree that one message of yours sets off.",
	),
	maxDepth: limit(
		3,
		"Nesting depth",
		"How many levels of subagents may lie below a conversation.",
	),
	maxSteps: limit(
		200,
		"Steps per subagent",
		"After this many model turns a subagent sums up and stops.",
	),
	budgetUsd: dollars
		.default(10)
		.meta({
			title: "Budget per message",
			description: "The whole tree pauses and asks you when it has spent this.",
		}),
	budgetTokens: limit(
		50_000_000,
		"Tokens per message",
		"The same in tokens, which also holds for models with no price.",
	),
	processes: z.enum(["shared", "dedicated"]).default("shared"),
});

export const settingsSchema = z.strictObject({
	$schema: z.string().optional(),
	model: z.string().min(1).optional(),
	providers: z.record(z.string(), provider).default({}),
	mode: z.enum(MODES).default("ask"),
	permission: ruleSetSchema.default({}),
	subagents: subagents.prefault({}),
	/** How long a provider may go without progress before the request is tried again. */
	idleTimeoutSeconds: z.number().positive().default(300),
	theme: z.enum(["system", "light", "dark"]).default("system"),
});

export type Settings = z.infer<typeof settingsSchema>;
