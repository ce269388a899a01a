import type { components } from "./schema";

export type Api = components["schemas"];
export type Session = Api["Session"];
export type Card = Api["Card"];
export type Mode = Api["Mode"];
export type Effort = NonNullable<Session["effort"]>;
export type HubEvent = Api["EventPage"]["events"][number];
export type Delta = Api["TextDelta"] | Api["ReasoningDelta"];
