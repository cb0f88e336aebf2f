// Masking of command lines. Every secret here is made up.

#include "text/secrets.h"
#include "unit.h"

static void check(const char *text, enum masking masking, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer once = {0};
    CLEANUP(buffer_deinit) struct buffer twice = {0};
    secrets_mask_text(&once, str_of(text), masking);
    assert_string_equal(buffer_c_str(&once), expected);
    secrets_mask_text(&twice, buffer_str(&once), masking);
    assert_string_equal(buffer_c_str(&twice), expected);
}

static void secrets_are_masked(void **state)
{
    static const char *const cases[][2] = {
        {"app --token=fake in.txt", "app --token=*** in.txt"},
        {"app --db-password fake -v", "app --db-password *** -v"},
        {"app --password 'fake and more' x", "app --password *** x"},
        {"app --apiKey=\"fake and more\" x", "app --apiKey=*** x"},
        {"PGPASSWORD=fake AWS_SECRET_ACCESS_KEY=a/b&c app",
         "PGPASSWORD=*** AWS_SECRET_ACCESS_KEY=*** app"},
        {"java -Ddb.password=fake -jar a.jar", "java -Ddb.password=*** -jar a.jar"},
        {"docker run -e TOKEN=fake --env=DB_PASS=fake x",
         "docker run -e TOKEN=*** --env=DB_PASS=*** x"},
        {"app postgres://me:fa/k@e@db:5432/x", "app postgres://me:***@db:5432/x"},
        {"app redis://:fake@db", "app redis://:***@db"},
        {"git clone https://fake@example.org/a", "git clone https://***@example.org/a"},
        {"app me:fake@tcp(db)/x", "app me:***@tcp(db)/x"},
        {"app http://h/?a=1&access_token=fake&b=2", "app http://h/?a=1&access_token=***&b=2"},
        {"app Server=db;Password=fake;Port=1", "app Server=db;Password=***;Port=1"},
        {"curl -H 'Authorization: Basic fake' h", "curl -H 'Authorization: ***' h"},
        {"curl -H X-Api-Key: fake h", "curl -H X-Api-Key: *** h"},
        {"curl -d '{\"password\":\"fake\",\"a\":1}'", "curl -d '{\"password\":\"***\",\"a\":1}'"},
        {"curl -u me:fake --user=me:fake -ume:fake", "curl -u me:*** --user=me:*** -ume:***"},
        {"mysql -pfake db", "mysql -p*** db"},
        {"redis-cli -a fake ping", "redis-cli -a *** ping"},
        {"app admin 'F4ke&Made-up' in.txt", "app admin *** in.txt"},
        {"smbclient -U me%fake //h/s", "smbclient -U me%*** //h/s"},
        {"app -pFake123", "app -p***"},
        {"sh -c 'TOKEN=fake app --secret fake'", "sh -c 'TOKEN=*** app --secret ***'"},
        {"app ghp_FAKEFAKEFAKEFAKEFAKE x", "app *** x"},
        {"app --id=q7Zk2/Xw9Lp4Rt8Vb1Nm6Yc", "app --id=***"},
        {"app http://h/services/hook/q7Zk2Xw9Lp4Rt8Vb1Nm6", "app http://h/services/hook/***"},
        {"app 0123456789abcdef0123456789abcdef", "app ***"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i][0], MASK_SECRETS, cases[i][1]);
}

static void ordinary_commands_stay(void **state)
{
    static const char *const cases[] = {
        "gcc -O2 -pthread -pedantic-errors 'my file.c' -o a.out",
        "app --max-tokens 4096 --tokenizer bpe --key-file id.pem --no-auth in.txt --pass 2",
        "ssh -p 2222 me@host echo \"it's\"  done",
        "curl http://localhost:8080/users/@me",
        "app Me2@example.org 'Outer$Inner2.run' $Size_2x BM_Sort/1024",
        "/build/0123456789abcdef0123456789abcdef/bin/app --filter=ParseLargeDocumentBenchmark",
        "app results-2024-01-02-x86_64-run3.json Secret::parse",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i], MASK_SECRETS, cases[i]);
}

static void words_say_where_a_secret_ends(void **state)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    secrets_mask_argv(&out, (char *[]){"app", "--pw", "a b", "KEY=c d", "", "x", NULL},
                      MASK_SECRETS);
    assert_string_equal(buffer_c_str(&out), "app --pw *** KEY=***  x");
}

static void only_the_harmless_is_published(void **state)
{
    static const char *const cases[][2] = {
        {"N=4 DB=fake ./app -j 8 --size=64k in.txt fake",
         "N=4 DB=*** ./app -j 8 --size=64k in.txt ***"},
        {"cargo bench --login fake -zfakefake", "cargo bench --login *** -z***"},
        {"app --pin 1234 https://h/fake", "app --pin *** ***"},
        {"app 'two words' | wc -l", "app '*** ***' | wc -l"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i][0], MASK_FOR_PUBLICATION, cases[i][1]);
}

static void compared_commands_can_be_told_apart(void **state)
{
    static const char *const cases[][3] = {
        {"app -x fake --sort=quick", "app -x fake --sort=merge", "app -x *** --sort=quick"},
        {"app --token one", "app --token two", "app --token *** # differs in what is hidden"},
        {"app -x fake", "app -x fake", "app -x ***"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(buffer_deinit) struct buffer out = {0};
        secrets_mask_compared(&out, str_of(cases[i][0]), str_of(cases[i][1]));
        assert_string_equal(buffer_c_str(&out), cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_masked),
        cmocka_unit_test(ordinary_commands_stay),
        cmocka_unit_test(words_say_where_a_secret_ends),
        cmocka_unit_test(only_the_harmless_is_published),
        cmocka_unit_test(compared_commands_can_be_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
