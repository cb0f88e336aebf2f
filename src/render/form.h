// The forms in which a verdict or a history is written.
#pragma once

enum form { FORM_TEXT, FORM_MARKDOWN, FORM_JSON };
