#include "watchdog/nodes/requests.h"

static const enum setting for_nodes[] = {
    SETTING_DEADLOCK,   SETTING_AFTER_ERROR, SETTING_STALL,  SETTING_SLOW,    SETTING_SILENCE,
    SETTING_LOST_AFTER, SETTING_GRACE,       SETTING_SIGNAL, SETTING_DRY_RUN, SETTING_IGNORE,
    SETTING_DONE,       SETTING_BREAKPOINTS, SETTING_NAP,    SETTING_PROGRESS};

json_t *requests_greeting(const struct settings *settings)
{
    json_t *greeting = json_pack("{ss ss}", "do", "greet", "version", PACKAGE_VERSION);
    for (size_t i = 0; i < G_N_ELEMENTS(for_nodes); i++) {
        const GPtrArray *texts = settings->values[for_nodes[i]].texts;
        json_t *list = json_array();
        for (unsigned k = 0; k < texts->len; k++)
            json_array_append_new(list, json_text(texts->pdata[k]));
        json_object_set_new(greeting, settings_name(for_nodes[i]), list);
    }
    return greeting;
}

void requests_apply_greeting(const json_t *greeting, struct settings *settings)
{
    for (size_t i = 0; i < G_N_ELEMENTS(for_nodes); i++) {
        const json_t *list = json_object_get(greeting, settings_name(for_nodes[i]));
        for (size_t k = 0; k < json_array_size(list); k++)
            if (json_is_string(json_array_get(list, k)))
                settings_set(settings, for_nodes[i], json_string_value(json_array_get(list, k)), LAYER_FLAG,
                             "the head", NULL);
    }
}
