#include "unit.h"

#include "base/buffer.h"
#include "query/frame_name.h"

static void only_the_own_argument_list_is_cut(void **state)
{
    static const char *const cases[][2] = {
        {"f", ""},
        {"a::f", "(int, g<h(1)>) const"},
        {"(anonymous namespace)::f", "(int)"},
        {"void a::(anonymous namespace)::f", "()"},
        {"Codec<(Level)2>::pack", "(char*)"},
        {"std::function<int (A&)>::operator()", "(A&) const"},
        {"main::{lambda(int)#1}::operator()", ""},
        {"f(int)::{lambda()#1}::operator()", "() const"},
        {"A::f() const::{lambda()#2}::_FUN", "()"},
        {"Key::operator<", "(Key const&)"},
        {"operator<< <char>", "(std::ostream&)"},
        {"Key::operator<=>", "(Key)"},
        {"P<T>::operator->", "() const"},
        {"V::operator[]", "(long)"},
        {"operator new[]", "(unsigned long)"},
        {"cooperator", "()"},
        {"decltype (g(1)) f<int>", "(int)"},
        {"net/http.(*Client).Do", ""},
        {"main.(*Set[go.shape.func(int)]).Add.func1", ""},
        {"<(A, B) as core::ops::Fn<fn() -> C>>::call", ""},
        {"Lshop/Cart;.<init>", "(Lshop/Li"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_deinit) struct buffer symbol = {0};
        buffer_printf(&symbol, "%s%s", cases[i][0], cases[i][1]);
        symbol.len = symbol_without_arguments(buffer_str(&symbol)).len;
        assert_string_equal(buffer_c_str(&symbol), cases[i][0]);
    }
}

static void only_arrows_between_functions_split(void **state)
{
    static const char *const cases[][2] = {
        {"a->b->c", "a|b|c|"},
        {"La;.<init>(I)V->Lb;.f()V", "La;.<init>(I)V|Lb;.f()V|"},
        {"P::operator->", "P::operator->|"},
        {"P::operator->*(int)", "P::operator->*(int)|"},
        {"f<decltype(a->b)>", "f<decltype(a->b)>|"},
        {"fn(u8) -> u8", "fn(u8) -> u8|"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_deinit) struct buffer parts = {0};
        for (struct str rest = str_of(cases[i][0]); rest.len; buffer_add_char(&parts, '|'))
            buffer_add(&parts, symbol_take_outermost(&rest));
        assert_string_equal(buffer_c_str(&parts), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_own_argument_list_is_cut),
        cmocka_unit_test(only_arrows_between_functions_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
